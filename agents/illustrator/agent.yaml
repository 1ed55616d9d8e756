id: illustrator
entrypoint: agent:Illustrator
