id: sketcher
entrypoint: agent:Sketcher
