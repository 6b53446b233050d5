import { z } from 'zod';
import type { Caller, Permission } from '../access/caller.js';
import type { HubDb } from '../db/database.js';
import { badRequest } from '../errors.js';

export interface Call {
  readonly db: HubDb;
  readonly caller: Caller;
  readonly tagsMoveUpdated: boolean;
}

interface Description {
  /** A method and a path under `/api`, with `:name` for each path parameter. */
  readonly route: `${'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE'} /${string}`;
  readonly summary: string;
  readonly deprecated?: true;
  /** It does not count towards the daily quota. */
  readonly free?: true;
  /** It adds to an enclave or changes what is there, with one of these rights. */
  readonly needs?: readonly Exclude<Permission, 'read'>[];
  /** What the audit log calls it. A report's own changes are recorded where they are made. */
  readonly audit?: string;
  /** The body is taken as it is, where otherwise it is JSON. */
  readonly textBody?: true;
  readonly query?: z.ZodObject;
  readonly body?: z.ZodType;
  /** A string is sent as plain text, and no schema means no content. */
  readonly response?: z.ZodType;
}

export interface Input {
  readonly path: Readonly<Record<string, unknown>>;
  readonly query: unknown;
  readonly body: unknown;
}

/** One endpoint: what the router serves and what the OpenAPI document describes. */
export interface Operation extends Description {
  perform(call: Call, input: Input): Promise<unknown>;
}

type PathNames<Route> = Route extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer Tail}`
    ? Name | PathNames<Tail>
    : Rest
  : never;

export function operation<
  Route extends Description['route'],
  Query extends z.ZodObject = z.ZodObject,
  Body extends z.ZodType = z.ZodUnknown,
  Reply extends z.ZodType = z.ZodVoid,
>(
  description: Description & { route: Route; query?: Query; body?: Body; response?: Reply },
  run: (
    call: Call,
    input: { path: Record<PathNames<Route>, string>; query: z.output<Query>; body: z.output<Body> },
  ) => NoInfer<z.input<Reply> | Promise<z.input<Reply>>>,
): Operation {
  return {
    ...description,
    perform: async (call, input) =>
      run(call, {
        path: input.path as Record<PathNames<Route>, string>,
        query: (description.query && parse(description.query, input.query, 'query')) as z.output<Query>,
        body: (description.body && parse(description.body, input.body, 'body')) as z.output<Body>,
      }),
  };
}

export function parse<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  where: string,
): z.output<Schema> {
  const result = schema.safeParse(value, {
    error: (issue) => (issue.input == null ? 'is required' : undefined),
  });
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, 5)
    .map((issue) => `${z.core.toDotPath([where, ...issue.path]).slice(0, 200)}: ${issue.message}`);
  throw badRequest(problems.join('; '));
}
