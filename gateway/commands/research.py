from gateway.commands.call import Command

STARTING: list[Command] = []
LOOKING: list[Command] = []
