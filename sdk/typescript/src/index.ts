export { CallError, ContractError, InterlockError, NoEffect } from "./errors.js";
export { Gateway, Run, type CallOptions, type RunOptions, type TurnOptions } from "./gateway.js";
export { Interlock, type Decision, type InterlockOptions, type Tool } from "./interlock.js";
export type { Answer, Call, Context, Contract, Event, EventType, Problem, Status, Turn, Verdict } from "./records.js";
export { connect, type ConnectOptions } from "./remote.js";
export type { StandardSchema } from "./schema.js";
