"""Channels: the readers and writers that processors use, and the transports between them.

Writer -> Outbox -> Feed -> Inbox -> Reader                                  in memory
Writer -> Outbox -> Feed -> Inbox -> Sender -> Listener -> Feed -> Inbox -> Reader    over HTTP
"""
