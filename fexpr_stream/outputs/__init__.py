"""What turns the results socket into other protocols: the preview, WebSocket, health, OSC and MQTT. One process."""
