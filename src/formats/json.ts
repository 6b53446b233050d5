import { printParseErrorCode, visit } from 'jsonc-parser';

const PROBLEMS: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  InvalidSymbol: 'expected a value, or a name in double quotes',
  InvalidEscapeCharacter: 'this string has an invalid escape (a backslash is written \\\\)',
  UnexpectedEndOfString: 'this string has no closing quote on its line',
};

/**
 * `JSON.parse`, with a `SyntaxError` that says where and why, as Node's often does not. Where the text was altered
 * on the way, the place is the one in `written`.
 */
export function parseJson(text: string, written = text): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    visit(
      written,
      {
        onError(code, offset, _length, line, column): never {
          const name = printParseErrorCode(code);
          const problem = PROBLEMS[name] ?? name.replace(/\B[A-Z]/g, ' $&').toLowerCase();
          throw new SyntaxError(`line ${line + 1}, column ${column + 1} (position ${offset}): ${problem}`);
        },
      },
      { disallowComments: true },
    );
    throw cause;
  }
}
