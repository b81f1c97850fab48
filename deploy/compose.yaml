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

  # For several hosts (docs/hosts.md). Put POSTGRES_PASSWORD=… in a .env file beside this one, then:
  # docker compose --profile postgres up -d
  postgres:
    profiles: [postgres]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: questgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # Without one it refuses to start.
    ports: # Set POSTGRES_ADDRESS to this machine's address on the lab's network.
      - "${POSTGRES_ADDRESS:-127.0.0.1}:5432:5432"
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --username=questgate]
    logging:
      driver: local

volumes:
  home:
  postgres:
