import { valueKey } from './key.js';
import { hostsOf, readNetwork } from './networks.js';
import { refangProse, restoreDots } from './prose.js';

const NAME_AND_WHAT_FOLLOWS =
  /(@?)([\p{L}\p{N}_.-]+)(?::\d{1,5})?(\/{0,2}[?#]\w|\/{1,2}[^\s"'<>()[\]\\,;/.]|\/\.\w)?/gu;

/** The host of a URL that names nothing on it, as `https://example.com/` and `https://example.com/*` do. */
export function bareHostOf(key: string): string | undefined {
  return /^(?:[a-z][a-z0-9+.-]*:\/\/)?[^/?#@\\\s]+[/?#*]*$/.test(key) ? hostsOf(key)[0] : undefined;
}

/**
 * The names that a text gives only as the host of a URL with a path. The service lists such a host as a value of its
 * own, though the report may mean one page of a site that others share. `urls` are the keys of the text's URLs.
 */
export function hostsOnlyInUrls(text: string, urls: readonly string[]): Set<string> {
  const hosts = new Set(urls.flatMap((url) => (bareHostOf(url) ? [] : hostsOf(url).slice(0, 1))));
  for (const host of hosts) if (readNetwork(host)) hosts.delete(host);
  if (hosts.size === 0) return hosts;
  for (const [, at, name = '', path] of restoreDots(refangProse(text)).matchAll(NAME_AND_WHAT_FOLLOWS))
    if (!at && !path && name.length < 256 && name.includes('.'))
      hosts.delete(valueKey(name.replace(/^[.-]+|[.-]+$/g, '')));
  return hosts;
}
