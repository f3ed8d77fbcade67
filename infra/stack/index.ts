// The osls plugin that this repository's serverless.yml loads.
import { builtIn } from '../../lib/kinds/index.ts';
import { pluginFor } from './plugin.ts';

export default pluginFor(builtIn);
