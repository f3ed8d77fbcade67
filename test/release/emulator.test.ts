import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { expect, onTestFinished, test } from 'vitest';
import { emulatorSettings, startMoto } from '../../infra/sandbox/aws/moto.ts';
import { Processes } from '../../infra/sandbox/processes.ts';
import { TABLE_SCHEMA } from '../../infra/stack/storage.ts';
import { Table } from '../../lib/store/table.ts';
import { scratchDirectory } from '../harness/shell.ts';

test("a conditional write to the sandbox's table has one winner", async () => {
  const processes = new Processes(scratchDirectory());
  onTestFinished(() => processes.stopAll());
  const aws = emulatorSettings(await startMoto(processes));
  await new DynamoDBClient(aws).send(new CreateTableCommand({ TableName: 'races', ...TABLE_SCHEMA } as any));
  const table = new Table('races', aws);
  // So large that the emulator changes threads between the condition and the write.
  const ballast = Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`a${index}`, index]));

  const winners: number[] = [];
  for (const pk of ['a', 'b', 'c']) {
    const key = { pk, sk: 'item' };
    await table.put(key);
    const claim = (_, winner) =>
      table.update(key, { set: { ...ballast, winner }, when: 'attribute_not_exists(#winner)' });
    winners.push((await Promise.all(Array.from({ length: 8 }, claim))).filter(Boolean).length);
  }
  expect(winners).toEqual([1, 1, 1]);
});
