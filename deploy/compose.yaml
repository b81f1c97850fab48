# docker compose run --rm questgate setup
# docker compose up -d
services:
  questgate:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        USER_ID: ${USER_ID:-1000}
    restart: unless-stopped
    ports: # On loopback only. nginx.conf publishes the last two.
      - "127.0.0.1:8750:8750" # The console
      - "127.0.0.1:8751:8751" # Webhooks
      - "127.0.0.1:18789:18789" # Lingzhu
    volumes:
      - home:/data
      # - ~/code/project:/home/questgate/project
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local # It rotates.

volumes:
  home:
