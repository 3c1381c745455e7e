"""Which expressions an atlas takes in, and the inputs on which they are sampled."""
