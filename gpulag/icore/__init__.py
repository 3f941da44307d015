"""iCORE (An, Riddle, Birchler and Doerge, 2006) and CORE. docs/architecture.md maps the steps."""
