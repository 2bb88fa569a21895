import type { Answer } from "./records.js";

/** The gateway could not start, or did not take a request. */
export class InterlockError extends Error {
  override name = "InterlockError";
}

/** A contract has faults. The message gives the file and the line of each. */
export class ContractError extends InterlockError {
  override name = "ContractError";
}

/** A tool was called, and has no result. It may have run: see `answer.status`. */
export class CallError extends InterlockError {
  override name = "CallError";

  constructor(readonly answer: Answer) {
    super(`${answer.tool} is ${answer.status} (${answer.error?.code}). ${answer.error?.message}`);
  }
}

/** Throw it to say that nothing happened. The call is `failed`, and the model is told `message`. */
export class NoEffect extends Error {
  override name = "NoEffect";

  constructor(
    readonly code: string,
    message = "",
  ) {
    super(message);
  }
}
