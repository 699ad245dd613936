//! The DynamoDB table that holds locks and digests: items with a `LockID` and one more string.

use serde_json::{Value as Json, json};
use terrane_state::StoreError;

use crate::aws::{Aws, Fault, successful};

const SERVICE: &str = "DynamoDB";

pub struct Table<'a> {
    pub aws: &'a Aws,
    pub name: &'a str,
}

impl Table<'_> {
    /// `None` if the request's condition did not hold.
    fn call(&self, action: &str, mut input: Json) -> Result<Option<Json>, StoreError> {
        input.as_object_mut().map(|input| input.insert("TableName".to_owned(), self.name.into()));
        let response =
            self.aws.call("dynamodb", "1.0", &format!("DynamoDB_20120810.{action}"), &input)?;
        if !response.is_success() && Fault::of(&response).code == "ConditionalCheckFailedException"
        {
            return Ok(None);
        }
        successful(&format!("{SERVICE}, for the table {:?},", self.name), response)?
            .json(SERVICE)
            .map(Some)
    }

    pub fn get(&self, id: &str, field: &str) -> Result<Option<String>, StoreError> {
        let output =
            self.call("GetItem", json!({"Key": {"LockID": {"S": id}}, "ConsistentRead": true}))?;
        Ok(output.and_then(|output| {
            Some(output.pointer(&format!("/Item/{field}/S"))?.as_str()?.to_owned())
        }))
    }

    pub fn put(&self, id: &str, field: &str, value: &str) -> Result<(), StoreError> {
        self.call("PutItem", json!({"Item": {"LockID": {"S": id}, field: {"S": value}}})).map(drop)
    }

    /// False if the item exists.
    pub fn put_new(&self, id: &str, field: &str, value: &str) -> Result<bool, StoreError> {
        let input = json!({"Item": {"LockID": {"S": id}, field: {"S": value}}, "ConditionExpression": "attribute_not_exists(LockID)"});
        Ok(self.call("PutItem", input)?.is_some())
    }

    pub fn delete(&self, id: &str) -> Result<(), StoreError> {
        self.call("DeleteItem", json!({"Key": {"LockID": {"S": id}}})).map(drop)
    }

    /// Leaves the item alone if the field has another value by now.
    pub fn delete_if(&self, id: &str, field: &str, value: &str) -> Result<(), StoreError> {
        let input = json!({"Key": {"LockID": {"S": id}}, "ConditionExpression": format!("{field} = :value"), "ExpressionAttributeValues": {":value": {"S": value}}});
        self.call("DeleteItem", input).map(drop)
    }
}
