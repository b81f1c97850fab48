"""Messages in and out: their shapes, the mailbox and the outbox."""
