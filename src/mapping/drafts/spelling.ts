import { hasFileExtension, isCodeName, isLikelierFile, isPublisher } from '../../values/lookalikes.js';
import { hasKnownSuffix } from '../../values/suffixes.js';

/** What would end a URL in a sentence, be decoded, or be taken for a link inside it. */
const UNSAFE_IN_URL = /[,;|'"`<>()[\]{}]|[.:!?*+~]$|=(?:https?|aHR0c)/;

/**
 * A value as a line of a report's body. The service takes text and tells types by their looks, so one that looks like
 * something else is written as an analyst would: `update[.]zip` for a domain, `File name: "command.com"` for a file.
 */
export function lineOf({ type, value }: { readonly type: string; readonly value: string }): string {
  if (type === 'domain' && (isLikelierFile(value) || isCodeName(value) || !hasKnownSuffix(value, true)))
    return value.replace(/\.(?=[^.]*$)/, '[.]');
  if (type === 'url' && !/\s/.test(value)) {
    const host = /^(?:[^/]*\/\/)?([^/:?#]*)/.exec(value)?.[1] ?? '';
    return UNSAFE_IN_URL.test(value) || isPublisher(host) ? `"${value}"` : value;
  }
  if (type !== 'file-name' || /[/\\]/.test(value)) return value;
  const isPlain = hasFileExtension(value) && !hasKnownSuffix(value, true);
  return isPlain ? value : `File name: "${value}"`;
}
