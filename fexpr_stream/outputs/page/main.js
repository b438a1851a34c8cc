// Connects to the service, and hands each message to its source's card.
import { SourceCard } from "./card.js";

const RETRY_MS = 500;
const WRONG_TOKEN = 4401;
const NO_PICTURES = 4404;
const MAX_CARDS = 256;

const $ = (selector) => document.querySelector(selector);
const cards = new Map();
let results = null;
let pictures = null;

function cardOf(name) {
  if (!cards.has(name) && cards.size < MAX_CARDS) {
    cards.set(name, new SourceCard(name, $("main")));
    askForPicture(name);
  }
  return cards.get(name);
}

function showConnection(state, text = state) {
  $("#connection").dataset.state = state;
  $("#connection").textContent = text;
}

function connectResults() {
  let ended = false;
  results = new WebSocket(`ws://${location.host}/ws?topic=faces&topic=status&topic=end`);
  results.onopen = () => {
    showConnection("connected");
    connectPictures();
  };
  results.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.model && message.model !== $("#model").textContent) $("#model").textContent = message.model;
    if (message.type === undefined) cardOf(message.source)?.addRecord(message);
    else if (message.type === "status") showStatus(new Map(Object.entries(message.sources)));
    else if (message.source === null) ended = true;
    else cards.get(message.source)?.showState("ended");
  };
  results.onclose = () => {
    if ($("#connection").dataset.state !== "ended") {
      const state = ended ? "ended" : "reconnecting";
      showConnection(state, ended ? "ended, waiting for a restart" : state);
      for (const card of cards.values()) card.showState(ended ? "ended" : "offline");
    }
    setTimeout(connectResults, RETRY_MS);
  };
}

function showStatus(sources) {
  for (const [name, status] of sources) cardOf(name)?.showStatus(status);
  for (const [name, card] of cards) {
    if (!sources.has(name) && card.isSilent) {
      card.remove();
      cards.delete(name);
    }
  }
}

// A tab that is out of sight closes this socket, so that the service stops encoding pictures.
function connectPictures() {
  pictures?.close();
  pictures = null;
  if (document.hidden || results.readyState !== WebSocket.OPEN) return;
  const socket = (pictures = new WebSocket(`ws://${location.host}/pictures`));
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    socket.send(sessionStorage.token ?? "");
    for (const name of cards.keys()) askForPicture(name);
  };
  socket.onmessage = ({ data }) => showPicture(new Uint8Array(data));
  socket.onclose = ({ code }) => {
    if (socket !== pictures) return;
    $("#unlock").hidden = code !== WRONG_TOKEN;
    $("#token").ariaInvalid = String(Boolean(sessionStorage.token));
    if (code !== WRONG_TOKEN && code !== NO_PICTURES) setTimeout(() => socket === pictures && connectPictures(), RETRY_MS);
  };
}

function askForPicture(name) {
  if (pictures?.readyState === WebSocket.OPEN) pictures.send(name);
}

// A picture comes with the record of its own frame: one line of JSON, then the JPEG.
async function showPicture(bytes) {
  const lineEnd = bytes.indexOf(10);
  const record = JSON.parse(new TextDecoder().decode(bytes.subarray(0, lineEnd)));
  try {
    const bitmap = await createImageBitmap(new Blob([bytes.subarray(lineEnd + 1)]));
    cards.get(record.source)?.addPicture(record, bitmap);
  } finally {
    askForPicture(record.source);
  }
}

function useToken(token) {
  sessionStorage.token = token;
  $("#unlock").hidden = true;
  connectPictures();
}

function takeTokenFromAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname);
  useToken(token);
}

function draw(nowMs) {
  requestAnimationFrame(draw);
  for (const card of cards.values()) card.draw(nowMs, $("#mirror").checked);
}

$("#mirror").checked = localStorage.mirror === "true";
$("#mirror").onchange = () => (localStorage.mirror = $("#mirror").checked);
$("#unlock").onsubmit = (event) => {
  event.preventDefault();
  useToken($("#token").value.trim());
  $("#token").value = "";
};
document.onvisibilitychange = connectPictures;
window.onhashchange = takeTokenFromAddress;
connectResults();
takeTokenFromAddress();
requestAnimationFrame(draw);
