mod carriers;
mod files;
mod fixture;
mod sealing;
mod tokens;
