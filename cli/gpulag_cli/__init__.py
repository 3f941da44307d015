"""The `gpulag` command: parse, call the library, print."""
