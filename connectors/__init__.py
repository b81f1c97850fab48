"""One package for each platform, found through the `questgate.connectors` entry points.

A job has the same file name in each package that has it:

    connector   the `Connector`, which joins the rest
    settings    its table in config.toml
    setup       what `questgate setup` and `questgate doctor` ask and check
    transport   requests to the platform, and their failures
    updates     what arrives, as our messages
    sending     one attempt at one message, and what each answer means for it
    ledger      how many sends each chat has left
    formatting  text in the platform's form
    media       files, in and out
    notices     what the connector says to people
    webhook     receiving by calls from the platform
"""
