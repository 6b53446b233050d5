import { z } from 'zod';
import type { CursorPage, Listing, Malformed, Page } from './records.js';

export type Reader<T> = (text: string) => T;

const count = z.number().int().nonnegative().optional().catch(undefined);
const records = z.array(z.unknown());

const numberedPage = z.object({
  items: records,
  hasNext: z.boolean().nullish(),
  totalElements: count,
});

const springPage = z.object({ content: records, last: z.boolean().nullish() });

const cursorPage = z.object({
  items: records,
  responseMetadata: z.object({ nextCursor: z.string().nullish(), totalItems: count }).nullish(),
});

const traces = z.object({
  id: z.string().optional().catch(undefined),
  guid: z.string().optional().catch(undefined),
  value: z.string().optional().catch(undefined),
  entity: z.string().optional().catch(undefined),
  observable: z.object({ value: z.string() }).optional().catch(undefined),
  updated: count,
});

export function one<T>(schema: z.ZodType<T>): Reader<T> {
  return (text) => schema.parse(JSON.parse(text));
}

export function listOf<T>(schema: z.ZodType<T>): Reader<Listing<T>> {
  return (text) => sift(one(records)(text), schema);
}

export function entriesOf<T>(schema: z.ZodType<T>): Reader<Listing<T>> {
  return (text) => sift(one(z.object({ entries: records.nullable() }))(text).entries ?? [], schema);
}

export function pageOf<T>(schema: z.ZodType<T>, pageSize: number): Reader<Page<T>> {
  return (text) => {
    const { items, hasNext, totalElements } = one(numberedPage)(text);
    return { ...sift(items, schema), hasNext: hasNext ?? items.length >= pageSize, total: totalElements };
  };
}

/** The page shape of a 2.0 submission's observables. */
export function contentOf<T>(schema: z.ZodType<T>, pageSize: number): Reader<Page<T>> {
  return (text) => {
    const { content, last } = one(springPage)(text);
    return { ...sift(content, schema), hasNext: !(last ?? content.length < pageSize) };
  };
}

export function cursorPageOf<T>(schema: z.ZodType<T>): Reader<CursorPage<T>> {
  return (text) => {
    const { items, responseMetadata: about } = one(cursorPage)(text);
    return { ...sift(items, schema), nextCursor: about?.nextCursor || undefined, total: about?.totalItems };
  };
}

/** A report's id as plain text, or as a gateway may pass it on: in quotes or in an object. */
export function reportId(text: string): string {
  const trimmed = text.trim();
  const wrapped = z.union([z.string(), z.object({ id: z.string() }).transform(({ id }) => id)]);
  const id = /^["{]/.test(trimmed) ? one(wrapped)(trimmed) : trimmed;
  if (!/^[\w.:-]{1,200}$/.test(id)) throw new Error('no report id');
  return id;
}

/** What the reply to a write shows. A gateway can answer for the service, and only an `echo` rules that out. */
export type Acknowledgement = 'echo' | 'empty' | 'other';

/** `echo` is the documented reply, where that is not empty. */
export function acknowledgement(echo?: z.ZodType): Reader<Acknowledgement> {
  return (text) => {
    if (/^\s*<(!doctype|html)/i.test(text)) throw new Error('a web page');
    if (!echo) return text.trim() === '' ? 'empty' : 'other';
    try {
      one(echo)(text);
      return 'echo';
    } catch {
      return 'other';
    }
  };
}

/** Says where a reply is wrong without quoting it: its text may be restricted. */
export function describeProblem(problem: unknown): string {
  if (problem instanceof SyntaxError) return 'not JSON';
  if (!(problem instanceof z.ZodError)) return (problem as Error).message;
  const [issue] = problem.issues;
  return [issue?.path.join('.'), issue?.message].filter(Boolean).join(': ');
}

function sift<T>(raw: readonly unknown[], schema: z.ZodType<T>): Listing<T> {
  const items: T[] = [];
  const malformed: Malformed[] = [];
  for (const record of raw) {
    const parsed = schema.safeParse(record);
    if (parsed.success) items.push(parsed.data);
    else {
      const found = traces.safeParse(record).data;
      const id = found?.value ?? found?.entity ?? found?.observable?.value ?? found?.id ?? found?.guid;
      malformed.push({
        id: id?.replaceAll('\0', '\uFFFD'),
        updated: found?.updated,
        reason: describeProblem(parsed.error),
      });
    }
  }
  return { items, malformed };
}
