"""Runs data pipelines that are described in RDF and proven by SHACL. This module is the API."""

from jvrunner.addresses import S3Object
from jvrunner.api import Options, run, run_async, stored_states, validate, validate_async
from jvrunner.channels.inbox import BrokenChannel
from jvrunner.channels.messages import is_batch, size_of
from jvrunner.channels.reader import Reader
from jvrunner.channels.writer import Writer
from jvrunner.diagnostics import Diagnostic, Failure, InvalidPipeline, counted, did_you_mean, quoted, shown_path
from jvrunner.engine.buckets import Bucket
from jvrunner.engine.children import child_process, how_it_ended
from jvrunner.engine.commit.books import Books
from jvrunner.engine.commit.enlistment import ROWS_A_SECOND
from jvrunner.engine.commit.errors import Fatal, NotCommitted, TransactionFailed, Unavailable
from jvrunner.engine.commit.receipts import KEPT_RECEIPTS, Receipts
from jvrunner.engine.commit.staging import EarlySync, StagedFile, Staging, locked, sync
from jvrunner.engine.commit.state import State, apply_changes
from jvrunner.engine.commit.target import Destination, Target
from jvrunner.engine.commit.transactions import Review, Transaction
from jvrunner.engine.failures import first_error
from jvrunner.engine.inspection import StoredState
from jvrunner.engine.processor import Processor
from jvrunner.engine.rejects import Rejection
from jvrunner.engine.repeating import rest
from jvrunner.engine.summary import RunFailed, Summary, Tally, Written

__all__ = [
    "KEPT_RECEIPTS",
    "ROWS_A_SECOND",
    "Books",
    "BrokenChannel",
    "Bucket",
    "Destination",
    "Diagnostic",
    "EarlySync",
    "Failure",
    "Fatal",
    "InvalidPipeline",
    "NotCommitted",
    "Options",
    "Processor",
    "Reader",
    "Receipts",
    "Rejection",
    "Review",
    "RunFailed",
    "S3Object",
    "StagedFile",
    "Staging",
    "State",
    "StoredState",
    "Summary",
    "Tally",
    "Target",
    "Transaction",
    "TransactionFailed",
    "Unavailable",
    "Writer",
    "Written",
    "apply_changes",
    "child_process",
    "counted",
    "did_you_mean",
    "first_error",
    "how_it_ended",
    "is_batch",
    "locked",
    "quoted",
    "rest",
    "run",
    "run_async",
    "shown_path",
    "size_of",
    "stored_states",
    "sync",
    "validate",
    "validate_async",
]
