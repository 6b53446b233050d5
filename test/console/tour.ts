import { once } from 'node:events';
import { createServer } from 'node:http';
import { addReport } from '../../src/operations/reports/file.js';
import { listReview } from '../../src/operations/review/queue.js';
import { addSource, pollSourceNow } from '../../src/operations/sources/sources.js';
import { addWarninglists } from '../../src/operations/warninglists.js';
import { findAccount } from '../../src/store/accounts/accounts.js';
import { indicator } from './rig.js';

/** Gives a community something to show on every page. Resolves to the stops: a name, a route, its address, and words that it shows. */
export async function tourOf(scene) {
  const { bridge, ana, objects } = scene;
  await scene.submit('Phishing wave', 'Links to http://bad-site.example.com/login from 198.51.100.7');
  await scene.hold('10.0.0.5');
  await scene.callHarmless('198.51.100.8');
  const flawed = await ana.post('members', [
    indicator('198.51.100.20'),
    indicator('198.51.100.21', { pattern: '[ipv4-addr:value = 198.51.100.21]' }),
  ]);
  await ana.call('POST', '/intel/collections/firewall/objects/', { body: { objects: [] } });
  const list = { name: 'Our providers', type: 'cidr', list: ['192.0.2.128/25'] };
  await addWarninglists(
    bridge.context,
    { name: 'list.json', bytes: Buffer.from(JSON.stringify(list)) },
    { action: 'guard', exact: false, dryRun: false },
  );
  const filed = await addReport(
    { ...bridge.context, operator: await findAccount(bridge.store.read, 'ana') },
    { collection: 'members', title: 'Scans', content: 'Scans came from 198.51.100.40.' },
  );
  const feed = createServer((_, response) => response.end('203.0.113.60\n203.0.113.61\n')).listen(
    0,
    '127.0.0.1',
  );
  await once(feed, 'listening');
  await addSource(bridge.context, 'feed', {
    url: `http://127.0.0.1:${feed.address().port}/ips.txt`,
    format: 'list',
  });
  await pollSourceNow(bridge.context, 'feed');
  await scene.run();
  feed.close().closeAllConnections();
  await ana.objects('firewall');
  await bridge.access.audit.flush();
  const items = await listReview(bridge.context);
  const item = (kind) => `/review/${items.find((each) => each.kind === kind).id}`;
  const object = ({ id }) => `/collections/members/objects/${id}`;

  return [
    ['overview', '/', '/', 'Collections'],
    ['look-up', '/lookup', '/lookup', 'In every collection'],
    ['look-up-values', '/lookup', '/lookup?q=198.51.100.7+198.51.100.8+203.0.113.200', '3 values: 2 known'],
    ['look-up-words', '/lookup', '/lookup?q=loader+invoices', 'Invoices from'],
    ['value', '/value', '/value?value=198.51.100.7', 'Quiet Otter'],
    ['collection', '/collections/:collection', '/collections/members', 'indicates Quiet Otter'],
    ['report', '/collections/:collection/objects/:object', object(objects.writeUp), 'With its members'],
    ['indicator', '/collections/:collection/objects/:object', object(objects.values[0]), 'Referred to by'],
    ['add-report', '/add-report', '/add-report', 'Find the values'],
    [
      'edit-report',
      '/collections/:collection/objects/:object/edit',
      `${object(filed)}/edit`,
      'Its indicators follow',
    ],
    ['account', '/account', '/account', 'List URLs'],
    ['push', '/pushes/:status', `/pushes/${flawed.id}`, 'ipv4-addr:value', ['ana', 'admin']],
    ['review', '/review', '/review', '2 items'],
    ['submission', '/review/:item', item('submission'), 'private'],
    ['false-positive', '/review/:item', item('false-positive'), 'mail gateway'],
    ['revocations', '/revocations', '/revocations', 'Withdraw a value'],
    ['explain', '/explain', '/explain?value=198.51.100.7&account=ana', 'Served in'],
    ['partners', '/partners', '/partners', 'Borealis Bank'],
    ['add-partner', '/add-partner', '/add-partner', 'TLP ceiling'],
    ['partner', '/partners/:account', '/partners/ana', 'Connection sheet'],
    ['pushes', '/pushes', '/pushes', 'Turned away whole'],
    ['collections', '/collections', '/collections', 'min-confidence: 70'],
    ['add-collection', '/add-collection', '/add-collection', 'Held for review'],
    ['settings', '/collections/:collection/settings', '/collections/alpha/settings', 'by its ceiling'],
    ['add-view', '/add-view', '/add-view', 'Draws on'],
    ['view', '/views/:view', '/views/firewall', 'It would hold'],
    ['sources', '/sources', '/sources', 'Healthy'],
    ['add-source', '/add-source', '/add-source', 'A public feed'],
    ['source', '/sources/:source', '/sources/feed', 'Next poll'],
    ['warninglists', '/warninglists', '/warninglists', 'Our providers'],
    ['activity', '/activity', '/activity', 'added the view firewall'],
    ['contributions', '/contributions', '/contributions', 'Borealis Bank'],
  ].map(([name, route, path, words, only]) => ({ name, route, path, words, only }));
}
