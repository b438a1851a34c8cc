// Print every face: node subscriber.mjs [URL]
// Needs no package on Node 22 and later. On Node 20, add --experimental-websocket.
const url = process.argv[2] ?? "ws://127.0.0.1:5557/ws";
const socket = new WebSocket(url);

socket.onmessage = ({ data }) => {
  const record = JSON.parse(data);
  for (const face of record.faces) {
    console.log(`${record.source} frame ${record.frame}: face ${face.track} ${face.expression}`);
  }
};
socket.onerror = () => {
  console.error(`No connection to ${url}. Is fexpr-stream running?`);
  process.exitCode = 1;
};
