import { joinWrapped } from './decode.js';
import type { Entity } from './entity.js';
import { readLine } from './find.js';
import { STEP } from './lines.js';

// The first stage, for a whole text: a mail or a page becomes what its reader sees.

export interface Document {
  readonly format: 'text' | 'html' | 'mail';
  /** Empty where it has none. */
  readonly title: string;
  readonly text: string;
  readonly victims: readonly Entity[];
}

export class DocumentError extends Error {}

const PAGE =
  /^\s{0,999}(?:<\?xml[^>]{0,99}>\s{0,99})?(?:<!--[^>]{0,999}>\s{0,99}){0,9}<(?:!doctype html|html|head|body)\b/i;
/** Headers that a mail client does not show, and so an analyst does not type. */
const RAW_HEADER =
  /^(?:received: (?:from|by) |mime-version: 1|content-transfer-encoding: [\w-]{4,16}\r?$|message-id: <|content-type: multipart\/(?!form))/im;
const HEADER_LINE = /^(?:[\w-]{1,76}:|[ \t]+\S|From \S+ )/;
const QUOTED_PRINTABLE = /^.{60,75}=\r?$/m;

type Readers = typeof import('./mail.js') & typeof import('../../formats/html.js');
let loading: Promise<Readers> | undefined;

/** Loaded when first needed, so that commands start quickly. */
function readers(): Promise<Readers> {
  loading ??= Promise.all([import('./mail.js'), import('../../formats/html.js')]).then(([mail, html]) => ({
    ...mail,
    ...html,
  }));
  return loading;
}

/** With `strict`, a mail or page that cannot be read is a `DocumentError`. Otherwise it is taken as text. */
export async function readDocument(text: string, { strict = false } = {}): Promise<Document> {
  const plain = (): Document => ({ format: 'text', title: '', text: joinWrapped(text), victims: [] });
  const mailAt = PAGE.test(text) ? undefined : startOfMail(text);
  const isEncoded = mailAt === undefined && text.includes('=3D') && QUOTED_PRINTABLE.test(text);
  if (mailAt === undefined && !isEncoded && !PAGE.test(text)) return plain();
  const end = endOfDocument(text, mailAt ?? 0);
  const [before, own, after] = [text.slice(0, mailAt ?? 0), text.slice(mailAt ?? 0, end), text.slice(end)];
  try {
    const inner =
      mailAt === undefined && !isEncoded
        ? { format: 'html' as const, victims: [], ...(await readers()).readHtml(own) }
        : await mailIn(isEncoded ? `Content-Transfer-Encoding: quoted-printable\n\n${own}` : own);
    return {
      ...inner,
      text: joinWrapped([before.trim(), inner.text, after.trim()].filter(Boolean).join('\n\n')),
    };
  } catch (error) {
    if (strict) throw new DocumentError((error as Error).message);
    return plain();
  }
}

/** From bytes, each part of a mail is read in the character set that it declares. */
export async function mailIn(raw: string | Uint8Array): Promise<Document> {
  return { format: 'mail', ...(await (await readers()).readMail(raw)) };
}

/** Where a raw mail begins. An analyst may have written something above it. */
export function startOfMail(text: string): number | undefined {
  let start = text.search(RAW_HEADER);
  if (start < 0) return undefined;
  const end = start + text.slice(start).search(/\r?\n\r?\n|$/);
  while (start > 1) {
    const above = text.lastIndexOf('\n', start - 2) + 1;
    if (!HEADER_LINE.test(text.slice(above, Math.min(start - 1, above + 200)))) break;
    start = above;
  }
  const head = text.slice(start, end);
  // Write-ups quote a few headers, defanged, and go on with their own words.
  const isMail =
    /^content-t(?:ransfer-encoding|ype):/im.test(head) ||
    (/^from:/im.test(head) && /^(?:to|subject):/im.test(head));
  return isMail &&
    !head.includes('[.]') &&
    head.split('\n').every((line) => HEADER_LINE.test(line.slice(0, 200)))
    ? start
    : undefined;
}

/** What follows a document is not in its encoding: an analyst's notes, or the values that the bridge appends. */
function endOfDocument(text: string, start: number): number {
  const boundary = /boundary="?([^\s";]{1,70})/i.exec(text.slice(start, start + 65_536))?.[1];
  for (const closing of PAGE.test(text) ? ['</html>', '</HTML>'] : boundary ? [`--${boundary}--`] : []) {
    const at = text.lastIndexOf(closing);
    if (at > start) return at + closing.length;
  }
  const gap = text.lastIndexOf('\n\n');
  const hasBody = gap > start + text.slice(start).search(/\n\r?\n/);
  const isValue = (line: string): boolean =>
    !/=3D|=\r?$/.test(line) && line.length < STEP && readLine(line, true, new Map()).isBare;
  return hasBody && text.slice(gap).trim().split('\n', 2001).every(isValue) ? gap : text.length;
}
