"""What every process of the service stands on: supervision, and the sockets between the roles."""
