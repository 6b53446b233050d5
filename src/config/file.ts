import { readFileSync } from 'node:fs';
import { type ErrorCode, LineCounter, parseDocument, visit } from 'yaml';
import { UserError } from '../errors/user-error.js';
import { decodeText } from '../formats/text.js';

const QUOTE_IT = 'put quotes around a key or value that begins with punctuation, such as "*"';
const NOT_YAML = `expected "key: value" with a space after the colon, in line with its neighbours; ${QUOTE_IT}`;
const PROBLEMS: Partial<Record<ErrorCode, string>> = {
  BAD_ALIAS: QUOTE_IT,
  BAD_DQ_ESCAPE: 'a backslash between double quotes begins an escape; use single quotes',
  BAD_SCALAR_START: QUOTE_IT,
  DUPLICATE_KEY: 'this key is given twice',
  MISSING_CHAR: 'a quote, bracket, comma or colon is missing',
  MULTIPLE_DOCS: 'expected one YAML document, not several',
  TAB_AS_INDENT: 'indent with spaces, not tabs',
  TAG_RESOLVE_FAILED: QUOTE_IT,
};

/** The content of a YAML (or JSON) file, with every scalar as text. */
export function readYamlFile(file: string): unknown {
  let text: string;
  try {
    text = decodeText(readFileSync(file));
  } catch (error) {
    throw new UserError(`Cannot read the configuration file ${file}: ${(error as Error).message}`, 'invalid');
  }
  return parseYaml(text, file);
}

export function parseYaml(text: string, source: string): unknown {
  // Without types, an id made of digits or an enclave named "No" stays what was written.
  const lineCounter = new LineCounter();
  const document = parseDocument(tidied(text), {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    lineCounter,
    prettyErrors: false,
  });

  // The parser's own messages quote the text, which may be a secret.
  function refuse(offset: number, problem: string): never {
    const { line, col } = lineCounter.linePos(offset);
    throw new UserError(`${source}, line ${line}, column ${col}: ${problem}`, 'invalid');
  }
  // These come first, because what follows a misread `*` or `&` fails in ways that hide the cause.
  visit(document, {
    Alias: (_key, alias) => void (alias.resolve(document) ?? refuse(alias.range?.[0] ?? 0, QUOTE_IT)),
    Scalar: (_key, { anchor, source: written, range }) =>
      void (anchor && !written && refuse(range?.[0] ?? 0, QUOTE_IT)),
  });
  const [error] = [
    ...document.errors,
    ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED'),
  ];
  if (error) refuse(error.pos[0], PROBLEMS[error.code] ?? NOT_YAML);
  return document.toJS({ reviver: (_key, value) => value ?? '' }) ?? '';
}

/** Text copied from a web page has no-break spaces where YAML needs plain ones. */
function tidied(text: string): string {
  return text
    .replace(/\r\n?/g, '\n')
    .replace(/(?:^|[:-])[ \u00a0]+/gm, (gap) => gap.replaceAll('\u00a0', ' '));
}
