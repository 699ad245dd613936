mod codecs;
mod numbers;
mod properties;
mod values;
