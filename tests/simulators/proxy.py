"""A proxy between the gateway and one simulated platform."""

import asyncio
import contextlib


class Proxy:
    """An HTTP proxy that tunnels to one server."""

    def __init__(self, target):
        self.port, self.asked = int(target.rpartition(":")[2]), []
        self.tunnels, self.stalled = set(), set()
        self.carried = bytearray()

    async def serve(self, reader, writer):
        self.tunnels.add(tunnel := asyncio.current_task())
        self.asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")

        async def pipe(source, sink):
            with contextlib.suppress(OSError), contextlib.closing(sink):
                while data := await source.read(65536):
                    if tunnel not in self.stalled:
                        self.carried += data
                        sink.write(data)

        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))


@contextlib.asynccontextmanager
async def proxy_to(world, platform):
    proxy = Proxy(platform.url)
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
    address = f"http://ann:proxy-password@127.0.0.1:{server.sockets[0].getsockname()[1]}"
    world.config["connectors"][platform.name]["proxy"] = address
    try:
        yield proxy
    finally:
        await world.stop()
        server.close()
        await asyncio.gather(*proxy.tunnels, return_exceptions=True)
