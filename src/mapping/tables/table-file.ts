import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Ajv, type ErrorObject } from 'ajv';
import { parseDocument } from 'yaml';
import { parseJson } from '../../formats/json.js';
import { decodeText } from '../../formats/text.js';

export const SHIPPED_FOLDER = fileURLToPath(new URL('../../../mappings/', import.meta.url));

/** A table that cannot be used. `path` is a JSON Pointer into the file, empty for the file as a whole. */
export class MappingError extends Error {
  readonly file: string;
  readonly path: string;
  readonly reason: string;

  constructor(file: string, path: string, reason: string) {
    super(`${file}: ${path === '' ? '' : `${path} `}${reason}`);
    this.name = 'MappingError';
    this.file = file;
    this.path = path;
    this.reason = reason;
  }
}

const ajv = new Ajv({ allErrors: true, verbose: true, validateSchema: false });

/** Reads one table and checks it against the shipped schema of that name. */
export function readTable<Table>(name: string, file: string): Table {
  if (!ajv.getSchema(name)) {
    ajv.addSchema(
      JSON.parse(readFileSync(join(SHIPPED_FOLDER, 'schemas', `${name}.schema.json`), 'utf8')),
      name,
    );
  }
  const content = readJson(file);
  if (ajv.validate<Table>(name, content)) return content;
  // A misspelt key also shows as a missing one, and the misspelling is the better clue.
  const error = ajv.errors?.find(({ keyword }) => keyword === 'additionalProperties') ?? ajv.errors?.[0];
  throw new MappingError(file, error?.instancePath ?? '', error ? explain(error) : 'is not valid');
}

function readJson(file: string): unknown {
  let text: string;
  let content: unknown;
  try {
    // Detecting an encoding loads 50 MB of tables, which our own files do not need.
    text = file.startsWith(SHIPPED_FOLDER) ? readFileSync(file, 'utf8') : decodeText(readFileSync(file));
    content = parseJson(text);
  } catch (error) {
    const fault = error instanceof SyntaxError ? 'is not JSON' : 'cannot be read';
    throw new MappingError(file, '', `${fault}: ${(error as Error).message}`);
  }
  // JSON.parse keeps the last of two equal keys in silence, so an edit of the first would do nothing.
  const repeated = parseDocument(text).errors.find(({ code }) => code === 'DUPLICATE_KEY');
  if (repeated) throw new MappingError(file, '', `repeats a key on line ${repeated.linePos?.[0].line}`);
  return content;
}

function explain({ keyword, params, message, data, parentSchema }: ErrorObject): string {
  if (keyword === 'additionalProperties') {
    const known = Object.keys(parentSchema?.properties ?? {}).filter((key) => key !== '$schema');
    return `has an unknown key "${params.additionalProperty}"; the keys here are ${known.join(', ')}`;
  }
  if (keyword === 'pattern') return `must be ${parentSchema?.title}, but is ${JSON.stringify(data)}`;
  const rule =
    keyword === 'enum'
      ? `must be one of ${params.allowedValues.map((value: string) => `"${value}"`).join(', ')}`
      : message;
  return typeof data === 'object' && data !== null ? `${rule}` : `${rule}, but is ${JSON.stringify(data)}`;
}
