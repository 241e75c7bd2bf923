"""What the network and the classes say about each road."""
