import type { Constant, ObjectPath, Pattern, Test } from './syntax.js';

export interface PatternTerm {
  readonly path: ObjectPath;
  readonly constant: Constant;
  readonly negated: boolean;
}

/** Each constant that a pattern may compare whole: with `=`, `!=`, `IN`, `LIKE` or as a block. */
export function termsIn(node: Pattern | Test): PatternTerm[] {
  if ('operands' in node) return [...node.operands].flatMap(termsIn);
  if (node.kind === 'observation') return termsIn(node.test);
  if (node.kind === 'qualified') return termsIn(node.operand);
  if (node.kind === 'in')
    return node.values.map((constant) => ({ path: node.path, constant, negated: node.negated }));
  if (node.kind !== 'comparison' || !['=', '!=', 'LIKE', 'ISSUBSET', 'ISSUPERSET'].includes(node.operator))
    return [];
  return [{ path: node.path, constant: node.value, negated: node.negated !== (node.operator === '!=') }];
}
