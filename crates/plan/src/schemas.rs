//! Where readers of a plan find the schemas that its values follow.

use std::sync::Arc;

use terrane_address::{ProviderSource, ResourceMode};
use terrane_schema::Block;

/// A source under either public host finds the same provider.
pub trait Schemas: Sync {
    /// The schema of a type, and its version.
    fn resource(
        &self,
        provider: &ProviderSource,
        mode: ResourceMode,
        type_name: &str,
    ) -> Option<(Arc<Block>, u64)>;

    fn provider(&self, provider: &ProviderSource) -> Option<Arc<Block>>;

    fn action(&self, provider: &ProviderSource, type_name: &str) -> Option<Arc<Block>>;

    fn provisioner(&self, type_name: &str) -> Option<Arc<Block>>;
}
