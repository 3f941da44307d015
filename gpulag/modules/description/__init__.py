"""What is said of a module: delays, its activity in each library, and the tables."""
