"""The web port: the preview page and its pictures, the WebSocket, /status and /metrics."""
