import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../root.ts';
import { generatedFiles } from './generate.ts';

mkdirSync(join(ROOT, 'schemas'), { recursive: true });
for (const [path, content] of generatedFiles()) writeFileSync(join(ROOT, path), content);
