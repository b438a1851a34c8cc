// The socket that brings pictures, and the form for the token that it needs.
import { $ } from "./dom.js";
import service from "./service.js";

const RETRY_MS = 500;

export class Pictures {
  state = "open"; // Or "locked", or "absent" where the service has none.
  #socket = null;
  #names = [];
  #asked = new Set();
  #onPicture;

  constructor(onPicture) {
    this.#onPicture = onPicture;
    $("#token-file").textContent = service.tokenFile;
    $("#unlock").onsubmit = (event) => {
      event.preventDefault();
      const pasted = $("#token").value.trim();
      this.#useToken(tokenIn(pasted) ?? pasted);
      $("#token").value = "";
    };
    window.onhashchange = () => this.#takeTokenFromAddress();
    window.onstorage = ({ key }) => key === "token" && this.#reopen();
    this.#takeTokenFromAddress();
  }

  // The service encodes a source's pictures for as long as a socket that asked for them is open.
  watch(names) {
    const hasShrunk = this.#names.some((name) => !names.includes(name));
    const hasBegun = !this.#names.length && names.length;
    this.#names = names;
    if (hasShrunk || hasBegun) this.#reopen();
    else names.forEach((name) => this.#ask(name));
  }

  #reopen() {
    this.#socket?.close();
    this.#socket = null;
    this.#asked.clear();
    if (!this.#names.length) return;
    const socket = (this.#socket = new WebSocket(`ws://${location.host}/pictures`));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      socket.send(localStorage.token ?? "");
      this.#names.forEach((name) => this.#ask(name));
    };
    socket.onmessage = ({ data }) => (data === service.accepted ? this.#setState("open") : this.#receive(new Uint8Array(data)));
    socket.onclose = ({ code }) => {
      if (socket !== this.#socket) return;
      if (code === service.wrongToken) this.#setState("locked");
      else if (code === service.noPictures) this.#setState("absent");
      else setTimeout(() => socket === this.#socket && this.#reopen(), RETRY_MS);
    };
  }

  #setState(state) {
    this.state = state;
    const isRefused = state === "locked" && Boolean(localStorage.token);
    $("#unlock").hidden = state !== "locked";
    $("#token").ariaInvalid = String(isRefused);
    $("#refusal").textContent = isRefused ? "That token is not the one in the file. It is wrong, or has been replaced." : "";
  }

  #ask(name) {
    if (this.#socket?.readyState !== WebSocket.OPEN || this.#asked.has(name)) return;
    this.#asked.add(name);
    this.#socket.send(name);
  }

  // A picture comes with the record of its own frame: one line of JSON, then the JPEG.
  async #receive(bytes) {
    const lineEnd = bytes.indexOf(10);
    const record = JSON.parse(new TextDecoder().decode(bytes.subarray(0, lineEnd)));
    try {
      this.#onPicture(record, await createImageBitmap(new Blob([bytes.subarray(lineEnd + 1)])));
    } finally {
      this.#asked.delete(record.source);
      if (this.#names.includes(record.source)) this.#ask(record.source);
    }
  }

  #useToken(token) {
    localStorage.token = token;
    this.#reopen();
  }

  #takeTokenFromAddress() {
    const token = tokenIn(location.hash);
    if (!token) return;
    history.replaceState(null, "", location.pathname + location.search);
    this.#useToken(token);
  }
}

const tokenIn = (address) => address.match(/#token=(\w+)/)?.[1];
