# A sealed room, for dstack. The quote measures this file, so it holds all that a contestant must
# trust: the image by its digest, and the lane's settings. docs/hosting.md has the steps.
services:
  room:
    # Yours, from deploy/Containerfile. A tag could be moved after the file is approved.
    image: joust@sha256:0000000000000000000000000000000000000000000000000000000000000000
    user: root
    init: true
    command: -C /room room serve --host 0.0.0.0 --guest /root/dstack.sock --user 65534 --jobs 8
    ports:
      - 8080:8080
    environment:
      JOUST_ROOM_SECRET: ${JOUST_ROOM_SECRET}
      OPENROUTER_KEY: ${OPENROUTER_KEY}
    configs:
      - source: arena
        target: /room/joust.toml
    volumes:
      # Only root can enter /root, and joust is not root once it has opened the socket.
      - /var/run/dstack.sock:/root/dstack.sock
      - state:/room/.joust
      - cache:/cache
    # The sandbox makes namespaces and mounts of its own.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    restart: always

configs:
  arena:
    # The same model, pack and limits as in the arena's own joust.toml.
    content: |
      [model]
      url = "https://openrouter.ai/api/v1"
      name = "qwen/qwen3.6-35b-a3b"
      key_env = "OPENROUTER_KEY"

      [lanes.main]
      pack = "patch"

volumes:
  state:
  cache:
