import { NoEffect } from "./errors.js";

type Issue = { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] | undefined };
type Validation<Output> = { value: Output; issues?: undefined } | { issues: readonly Issue[] };

/** The part of the Standard Schema and Standard JSON Schema interfaces that is used here. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema?: { readonly input: (options: { target: "draft-2020-12" }) => Record<string, unknown> };
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

type Plain = Record<string, unknown>;
export type Schema = StandardSchema<unknown, unknown> | Plain;
export type InputOf<S> = S extends StandardSchema<infer Input, unknown> ? Input : Plain;
export type OutputOf<S> = S extends StandardSchema<unknown, infer Output> ? Output : Plain;

function isStandard(schema: Schema): schema is StandardSchema {
  return "~standard" in schema;
}

export function jsonSchemaOf(schema: Schema = { type: "object", properties: {} }): Plain {
  if (!isStandard(schema)) return schema;
  const converter = schema["~standard"].jsonSchema;
  if (!converter) throw new Error("its library gives no JSON Schema. Use that library's converter, or zod 4.2 or later");
  return converter.input({ target: "draft-2020-12" });
}

/** The gateway has validated them. This applies defaults, transforms and refinements. */
export async function buildArguments(schema: Schema | undefined, given: unknown): Promise<unknown> {
  if (!schema || !isStandard(schema)) return given;
  let built: Validation<unknown>;
  try {
    built = await schema["~standard"].validate(given);
  } catch {
    throw new NoEffect("", "Its arguments could not be built: a validator threw.");
  }
  if (!built.issues) return built.value;
  throw new NoEffect("", `Its arguments could not be built. ${built.issues.slice(0, 5).map(inWords).join("; ")}`);
}

function inWords(issue: Issue): string {
  const path = (issue.path ?? []).map((step) => String(typeof step === "object" ? step.key : step));
  return `${path.join(".")}: ${issue.message}`;
}
