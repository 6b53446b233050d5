const bytesOf = (address) => Buffer.from(address.split('.').map(Number));

/** A pcap file of DNS queries, each `[name, server]`, as raw IPv4 packets. Nothing is ever sent. */
export function captureOf(queries) {
  const header = Buffer.from('d4c3b2a1020004000000000000000000ffff000065000000', 'hex');
  const records = queries.map(([name, server], at) => {
    const labels = name.split('.').map((label) => Buffer.from([label.length, ...Buffer.from(label)]));
    const query = Buffer.concat([
      Buffer.from('000101000001000000000000', 'hex'),
      ...labels,
      Buffer.from('0000010001', 'hex'),
    ]);
    const packet = Buffer.concat([
      Buffer.from('450000000000000040110000', 'hex'),
      bytesOf('192.0.2.10'),
      bytesOf(server),
      Buffer.alloc(8),
      query,
    ]);
    packet.writeUInt16BE(packet.length, 2);
    packet.writeUInt16BE(40_000 + at, 20);
    packet.writeUInt16BE(53, 22);
    packet.writeUInt16BE(query.length + 8, 24);
    const record = Buffer.alloc(16);
    for (const [place, value] of [1_800_000_000 + at, 0, packet.length, packet.length].entries())
      record.writeUInt32LE(value, place * 4);
    return Buffer.concat([record, packet]);
  });
  return Buffer.concat([header, ...records]);
}
