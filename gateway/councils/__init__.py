from gateway.services import Services


class Councils:
    def __init__(self, services: Services) -> None:
        pass

    async def start(self) -> None:
        pass

    async def close(self) -> None:
        pass
