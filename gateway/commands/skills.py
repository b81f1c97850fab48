from gateway.commands.call import Command

COMMANDS: list[Command] = []
