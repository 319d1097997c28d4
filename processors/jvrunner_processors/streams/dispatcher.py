"""Puts requests into transactions, and answers each with what has become of its own rows."""

from collections.abc import Mapping
from dataclasses import replace

from jvrunner import Processor, Review, TransactionFailed
from jvrunner.web import Refusal
from jvrunner_processors.streams.delivery import Delivery
from jvrunner_processors.streams.health import Health
from jvrunner_processors.streams.outcome import Outcome, by_source
from jvrunner_processors.streams.receipts import Earlier, Memory, Names

FAILED = "the pipeline failed, and its log says why"


class _Abort(Exception):
    """A transaction is not to be committed, mostly since it cannot be told what would become of each request."""


class Dispatcher:
    """Its methods raise `TransactionFailed` where any other request would fail too."""

    def __init__(self, source: Processor, health: Health, recalled: list[Mapping[str, str]]) -> None:
        self._source, self._health = source, health
        self._names = Names(recalled)
        self._memory = None if recalled else Memory()
        self._may_combine = source.may_combine_inputs()

    async def dispatch(self, deliveries: list[Delivery]) -> None:
        """Of several with one key, each is looked at only once the one before has its answer."""
        while deliveries := [each for each in deliveries if each.answer is None]:
            firsts: dict[object, Delivery] = {}
            for delivery in deliveries:
                firsts.setdefault(delivery.receipt.key if delivery.receipt else delivery, delivery)
            await self._dispatch_distinct(list(firsts.values()))

    async def _dispatch_distinct(self, deliveries: list[Delivery]) -> None:
        recalled = await self._recall(deliveries)
        together: list[Delivery] = []
        for delivery in deliveries:
            name = self._name_of(delivery)
            earlier = [Earlier.of(name, notes[name]) for notes in recalled if name in notes]
            if earlier and (len(earlier) == len(recalled) or not delivery.is_same_as(earlier[0])):
                delivery.repeat(earlier[0])
            elif delivery.unreadable:
                delivery.refuse(delivery.unreadable)
            elif self._may_combine and not earlier:
                together.append(delivery)
            else:
                # A target that has some of a transaction's receipts skips all of it.
                await self._commit(together)
                delivery.maybe_stored, together = bool(earlier), []
                await self._commit([delivery])
        await self._commit(together)

    async def _recall(self, deliveries: list[Delivery]) -> list[Mapping[str, str]]:
        """A duplicate is kept out of the pipeline, which might reject its rows again or refuse them by now."""
        names = [self._name_of(each) for each in deliveries if each.receipt]
        if self._memory:
            return [self._memory.recall(names)]
        # After an outage this is also the quickest way to learn whether it has ended.
        return await self._source.recall_receipts(names) if names or self._health.problem else []

    async def _commit(self, deliveries: list[Delivery]) -> None:
        """Where a shared transaction goes wrong, its halves are tried, so bad input costs only its own request."""
        deliveries = [each for each in deliveries if each.answer is None]
        if not deliveries:
            return
        known_before = [each.maybe_stored for each in deliveries]
        for delivery in deliveries:
            delivery.maybe_stored = True
        # The runner counts a transaction that fails as one input.
        deliveries[0].is_counted = True
        try:
            await self._transact(deliveries)
            return
        except _Abort:
            failure, deliveries[0].is_counted = TransactionFailed(FAILED), False
        except TransactionFailed as error:
            failure = error
        for delivery, maybe_stored in zip(deliveries, known_before, strict=True):
            delivery.maybe_stored = maybe_stored or failure.maybe_stored
        if failure.unavailable:
            raise failure
        if len(deliveries) > 1 and not failure.maybe_stored:
            deliveries[0].is_counted = False
            await self._commit(deliveries[: len(deliveries) // 2])
            await self._commit(deliveries[len(deliveries) // 2 :])
        else:
            for delivery in deliveries:
                _answer_failure(delivery, failure)
            if failure.in_target:
                self._health.failed(FAILED)

    async def _transact(self, deliveries: list[Delivery]) -> None:
        source = self._source
        names = [self._name_of(each) for each in deliveries if each.receipt]
        async with source.transaction(names, combined=len(deliveries) > 1) as transaction:
            for each in (rejection for delivery in deliveries for rejection in delivery.rejections):
                await source.reject(each.rows, each.reason, column=each.column, value=each.value)
            await source.get_writer().send_many(batch for delivery in deliveries for batch in delivery.batches)
            review = await transaction.review()
            outcomes = _outcomes(deliveries, review)
            if review.earlier_notes:
                outcomes = _with_earlier(outcomes, review)
            for delivery, outcome in outcomes.items():
                if delivery.receipt and outcome.is_stored:
                    transaction.receipts[self._name_of(delivery)] = delivery.receipt.note(outcome)
                elif delivery.receipt:
                    # So it may be mended, and sent again under its key.
                    del transaction.receipts[self._name_of(delivery)]
        if self._memory:
            self._memory.add(transaction.receipts)
        self._health.reached(committed=True)
        for delivery, outcome in outcomes.items():
            delivery.accept(outcome)

    def _name_of(self, delivery: Delivery) -> str:
        return self._names.of(delivery.receipt) if delivery.receipt else ""


def _outcomes(deliveries: list[Delivery], review: Review) -> dict[Delivery, Outcome]:
    names = {each.name for each in deliveries}
    rejections = by_source(review.rejections, names)
    if rejections is None:
        raise _Abort
    outcomes = {}
    for delivery in deliveries:
        outcome = Outcome.of(delivery.name, delivery.rows, rejections.get(delivery.name, []))
        is_stored = outcome.accepted > 0 or delivery.name in review.stored_sources
        if not is_stored and delivery.batches and not review.stored_sources <= names:
            # Some rows are stored that have lost their source.
            if len(deliveries) > 1:
                raise _Abort
            is_stored = True
        outcomes[delivery] = replace(outcome, is_stored=is_stored)
    return outcomes


def _with_earlier(outcomes: dict[Delivery, Outcome], review: Review) -> dict[Delivery, Outcome]:
    """A target has the request already: it is being completed after a crash, or another process was quicker."""
    if len(outcomes) > 1:
        raise _Abort
    ((delivery, outcome),) = outcomes.items()
    earlier = Earlier.of(*next(iter(review.earlier_notes.items())))
    if review.is_repeat or not delivery.is_same_as(earlier):
        delivery.repeat(earlier)
        raise _Abort
    # The first answer stands, unless a target that has been added since rejects more.
    if earlier.outcome and earlier.outcome.rejected >= outcome.rejected:
        return {delivery: earlier.outcome}
    return {delivery: replace(outcome, is_stored=True)}


def _answer_failure(delivery: Delivery, failure: TransactionFailed) -> None:
    if not failure.bad_input or failure.maybe_stored:
        # The words of an error that nobody foresaw could hold anything.
        delivery.fail(FAILED)
        return
    told = Outcome.of(delivery.name, delivery.rows, failure.rejections).rejections
    stored = "nothing more" if delivery.maybe_stored else "nothing"
    delivery.refuse(Refusal(422, f"{failure}; {stored} was stored", None, **Outcome(0, delivery.rows, told).report()))
