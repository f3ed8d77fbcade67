import { ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { messageOf } from '../api/values.ts';
import { type AwsCredentials, awsDefaults } from './aws.ts';
import type { AwsOptions, Cloud } from './cloud.ts';
import { awsStatusOf, isRefusal, ListingRefused, type ObjectPage, type PageRequest } from './listing.ts';

export interface S3Access extends AwsOptions {
  /** Used unless there is a role. With neither, the function's own role lists. */
  keys?: AwsCredentials;
}

export async function listS3Page(cloud: Cloud, access: S3Access, request: PageRequest): Promise<ObjectPage> {
  const { keys, ...options } = access;
  // Not among the kept clients, so that a user's keys do not outlast the step.
  const own = keys && !options.roleArn ? new S3Client({ ...awsDefaults, ...options, credentials: keys }) : undefined;
  try {
    const { Contents = [], NextContinuationToken } = await (own ?? cloud.aws(S3Client, options)).send(
      new ListObjectsV2Command({ Bucket: request.bucket, Prefix: request.prefix, ContinuationToken: request.token }),
    );
    return {
      objects: Contents.map(({ Key = '', Size = 0 }) => ({ key: Key, bytes: Size })),
      nextToken: NextContinuationToken,
      region: access.region,
    };
  } catch (error) {
    const status = awsStatusOf(error);
    const region = bucketRegionOf(error);
    if (status !== 403 && !access.endpoint && region && region !== access.region)
      return await listS3Page(cloud, { ...access, region }, request);
    throw isRefusal(status) ? new ListingRefused(status, `${(error as Error).name}: ${messageOf(error)}`) : error;
  } finally {
    own?.destroy();
  }
}

const bucketRegionOf = (error: unknown) =>
  (error as { $response?: { headers?: Record<string, string> } }).$response?.headers?.['x-amz-bucket-region'];
