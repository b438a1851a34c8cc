// Connects to the service, hands each message to its source, and chooses which sources are on the page.
import { SourceCard } from "./card.js";
import { $, setText } from "./dom.js";
import { Pictures } from "./pictures.js";
import service from "./service.js";

const RETRY_MS = 250;
const SILENCE_MS = 3500; // The status comes once a second.
const MAX_CARDS = 256;
const CONNECTION = { offline: "reconnecting", silent: "not answering", ended: "ended, waiting for a restart" };

const cards = new Map();
const pictures = new Pictures((record, bitmap) => cards.get(record.source)?.source.addPicture(record, bitmap));
let connection = "connecting";

function sourceOf(name) {
  if (!cards.has(name) && cards.size < MAX_CARDS) {
    cards.set(name, new SourceCard(name, $("main"), (on) => enlarge(on ? name : null)));
    arrange();
  }
  return cards.get(name)?.source;
}

const enlarged = () => new URLSearchParams(location.search).get("source");

function enlarge(name) {
  if (name === enlarged() || cards.size < 2) return;
  history.pushState(null, "", name === null ? location.pathname : `?${new URLSearchParams({ source: name })}`);
  arrange();
}

// Pictures are asked for only while they can be seen, since the service encodes none otherwise.
function arrange() {
  const only = cards.has(enlarged()) ? enlarged() : null;
  for (const [name, { root }] of cards) {
    root.hidden = only !== null && name !== only;
    setText(root, ".enlarge", cards.size < 2 ? "" : only === null ? "Enlarge" : "All sources");
  }
  const shown = only === null ? [...cards.keys()] : [only];
  pictures.watch(document.hidden || connection !== "connected" ? [] : shown);
}

function setConnection(state) {
  if (state === connection) return;
  connection = $("#connection").dataset.state = state;
  $("#connection").textContent = CONNECTION[state] ?? state;
  if (state !== "connected") for (const { source } of cards.values()) source.stop(state);
  arrange();
}

function connect() {
  const socket = new WebSocket(`ws://${location.host}/ws?topic=faces&topic=gestures&topic=status&topic=end`);
  let heardMs = performance.now();
  const giveUp = (state) => {
    clearInterval(watch);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
    if (connection !== "ended") setConnection(state);
    setTimeout(connect, RETRY_MS);
  };
  // A service that is suspended, or a tunnel that has died, closes nothing.
  const watch = setInterval(() => performance.now() - heardMs > SILENCE_MS && giveUp("silent"), RETRY_MS);
  socket.onopen = () => connection !== "silent" && setConnection("connected");
  socket.onclose = () => giveUp("offline");
  socket.onmessage = ({ data }) => {
    heardMs = performance.now();
    setConnection("connected");
    hear(JSON.parse(data));
  };
}

function hear(message) {
  if (message.model) setText(document, "#model", message.model);
  if (message.type === undefined) sourceOf(message.source)?.addRecord(message);
  else if (message.type === "status") hearStatus(new Map(Object.entries(message.sources)));
  else if (service.gestures.includes(message.type)) sourceOf(message.source)?.addGesture(message);
  else if (message.source === null) setConnection("ended");
  else cards.get(message.source)?.source.stop("ended");
}

function hearStatus(sources) {
  for (const [name, status] of sources) sourceOf(name)?.addStatus(status);
  for (const [name, card] of cards) {
    if (sources.has(name) || !card.source.isQuiet) continue;
    card.remove();
    cards.delete(name);
    arrange();
  }
}

function draw(nowMs) {
  requestAnimationFrame(draw);
  const shown = [...cards.values()].filter(({ root }) => !root.hidden);
  for (const card of shown) {
    if (pictures.state !== "open") card.source.dropPicture();
    card.draw(nowMs, { mirrored: $("#mirror").checked, alone: shown.length === 1, pictures: pictures.state });
  }
}

$("#mirror").checked = localStorage.mirror === "true";
$("#mirror").onchange = () => (localStorage.mirror = $("#mirror").checked);
document.onvisibilitychange = window.onpopstate = arrange;
connect();
requestAnimationFrame(draw);
