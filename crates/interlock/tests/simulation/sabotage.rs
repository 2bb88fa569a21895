//! Deliberate faults, each of which undoes one safeguard, to show that the simulation would catch it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    None,
    /// An intent is acknowledged, and written only with the next commit.
    RecordAfterSending,
    /// The engine is told that a backend which pays twice can be retried.
    ResendOnUnknown,
    /// A tool that has waited for its slot sends whatever has become of its lease.
    NoPermitAtTheWire,
    /// A commit of unknown outcome is reported as one that did not land.
    LostReplyMeansNotCommitted,
    /// The store counts what is spent, and checks no budget.
    NoCeilings,
    /// A call takes a resource without a look at who has it.
    ResourcesLookFree,
    /// An order is read once, and that answer is given from then on.
    CachedFacts,
    /// Equal keyless calls are one operation, whoever makes them.
    SubjectsAreOne,
    /// Only the gateway that serves a caller believes that it still waits.
    OtherGatewaysCallersHaveLeft,
}
