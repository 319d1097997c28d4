"""Channels: the readers and writers that processors use, and the transports between them.

Writer -> Feed -> Inbox -> Reader                                  in memory
Writer -> Feed -> Inbox -> Sender -> Listener -> Feed -> Inbox -> Reader    over HTTP
"""
