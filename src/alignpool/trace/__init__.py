"""What is made of a simulation with the help of the golden model: the stream check and the report."""
