import type { Request } from 'express';
import type { Room } from '../access/room.js';
import { number } from '../formats/words.js';
import { readBody } from '../http/request-body.js';
import { groupBy, storable } from '../store/batch.js';

export const ORDINARY_FORM_BYTES = 256 * 1024;
/** Leaves room for a file of `LARGEST_FILE` as base64, in which it is carried from one step to the next. */
export const LARGE_FORM_BYTES = 8 * 2 ** 20;
export const LARGEST_FILE = 5 * 2 ** 20;
const MOST_FIELDS = 25_000;

/** A form or a query, by the names of its fields. */
export type Fields = ReadonlyMap<string, readonly string[]>;

export function fieldsOf(pairs: Iterable<readonly [string, string]>): Fields {
  const byName = groupBy([...pairs], ([name]) => name);
  return new Map([...byName].map(([name, all]) => [name, all.map(([, value]) => storable(value))]));
}

export function queryOf({ url }: Request): Fields {
  return fieldsOf(new URLSearchParams(/\?.*/s.exec(url)?.[0]));
}

export function firstOf(fields: Fields, name: string): string {
  return fields.get(name)?.[0] ?? '';
}

/** A chosen file becomes the fields `NAME`, in base64, and `NAME-name`. So it can be sent again like any other. */
export async function readForm(request: Request, mostBytes: number, room?: Room): Promise<Fields> {
  const refusal = (status: number, message: string): Error =>
    Object.assign(new Error(`${message} Nothing was done: go back to change the form.`), { status });
  const body = await readBody(request, {
    mostBytes,
    ordinaryBytes: ORDINARY_FORM_BYTES,
    refusal,
    ...(room && { room }),
  });
  const type = request.headers['content-type'] ?? '';
  const isMultipart = /^multipart\//i.test(type);
  if (
    body.toString('latin1').split(isMultipart ? /content-disposition/i : '&', MOST_FIELDS + 1).length >
    MOST_FIELDS
  )
    throw refusal(413, `The form has over ${number(MOST_FIELDS)} fields.`);
  if (!isMultipart) return fieldsOf(new URLSearchParams(body.toString()));
  const parts = await new Response(body, { headers: { 'content-type': type } }).formData().catch(() => {
    throw refusal(400, 'The form could not be read.');
  });
  const pairs: [string, string][] = [];
  for (const [name, value] of parts) {
    if (typeof value === 'string') pairs.push([name, value]);
    else if (value.size > LARGEST_FILE) throw refusal(413, `The file is over ${LARGEST_FILE / 2 ** 20} MiB.`);
    // It takes the place of one that was carried along.
    else if (value.name)
      pairs.unshift(
        [name, Buffer.from(await value.arrayBuffer()).toString('base64')],
        [`${name}-name`, value.name],
      );
  }
  return fieldsOf(pairs);
}
