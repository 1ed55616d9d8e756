//! What one reader may see of a lane. These types are also the replies of `/api/v1`.

mod authors;
mod lane;
mod parts;
mod problems;
mod reader;
mod rounds;
mod trial;

pub use self::lane::*;
pub use self::parts::*;
pub use self::problems::*;
pub use self::reader::*;
pub use self::rounds::*;
pub use self::trial::*;
