import type { Vocabulary } from '../formats/feeds/cells.js';
import { isDomainType, isFileType } from '../formats/feeds/cells.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { defaultSeverityOf } from '../mapping/values/severity.js';
import type { TypedValue } from '../mapping/values/value.js';
import { typedValue } from '../mapping/values/value.js';
import { valueKey } from '../values/key.js';
import { hasKnownSuffix } from '../values/suffixes.js';
import { recognise } from '../values/syntaxes.js';

/** The values that STIX can carry here, by the indicator type table. A CVE is a vulnerability. */
export function vocabularyOf(mappings: Mappings): Vocabulary<TypedValue> {
  const bySyntax = new Map(
    mappings.indicatorTypes.observables.toReversed().map((type) => [type.syntax, type]),
  );
  const as = (name: string, text: string): TypedValue | undefined => {
    const type = mappings.typesByName.get(name);
    return type && typedValue(type, text);
  };
  // Asking the list of suffixes takes longer than all the rest.
  const tops = new Set<string>();
  function isKnown(name: string): boolean {
    const top = name.slice(name.lastIndexOf('.'));
    if (!tops.has(top) && hasKnownSuffix(name, true)) tops.add(top);
    return tops.has(top);
  }
  return {
    read(text, typeName): TypedValue | undefined {
      if (isFileType(typeName)) return as('file-name', text);
      if (/^CVE-\d{4}-\d{4,12}$/i.test(text))
        return { type: 'vulnerability', value: text.toUpperCase(), key: valueKey(text) };
      const { syntax, value } = recognise(text);
      const type = bySyntax.get(syntax);
      // Any word, and any run of digits, would pass for these.
      if (!type || syntax === 'text') return undefined;
      if (syntax === 'phone-number' && !/phone/i.test(typeName)) return undefined;
      if (syntax === 'bitcoin-address' && /^[\da-f]+$/i.test(value)) return undefined;
      if (syntax === 'domain' && !isDomainType(typeName) && !isKnown(value)) return undefined;
      // An address or a name is its own key, and a list has a million.
      if (syntax === 'domain' || syntax.startsWith('ipv')) return { type: type.name, value, key: value };
      // A mistyped block, or a sentence that begins with a name, would pass for a URL.
      if (syntax === 'url' && !value.includes('://') && /\s|^[\d.]+\/\d*$/.test(value)) return undefined;
      return typedValue(type, text);
    },
  };
}

/** The confidence that stands for a word such as `high`. */
export function confidenceOfWord(mappings: Mappings, word: string | undefined): number | undefined {
  return defaultSeverityOf(mappings, word)?.confidence;
}
