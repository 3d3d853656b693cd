# Put NIRVIS_TOKEN and DOOR in a file .env beside this one.
services:
  nirvis:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, people.gallery, --host, 0.0.0.0, --camera, door=env:DOOR]
    environment:
      NIRVIS_TOKEN: ${NIRVIS_TOKEN:?set a long, random token}
      DOOR: ${DOOR:?set the address of the camera}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - data:/data
    restart: unless-stopped
    stop_grace_period: 20s
    cap_drop: [ALL]
    logging:
      # Events name people, so little of them is kept here.
      options: {max-size: 1m, max-file: "1"}

volumes:
  data:
